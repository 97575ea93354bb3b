"""Experiments return tidy tables; `report` draws and writes them; `regression` compares them."""
