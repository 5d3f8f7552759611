"""Compares offloaded and stock answers while a resident table is written and vacuumed."""
