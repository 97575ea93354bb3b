"""The wider study's page and figures."""
