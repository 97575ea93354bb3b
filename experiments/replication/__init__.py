"""The replication of Guo and Hou (2017), one module per experiment. `study` runs them all."""
