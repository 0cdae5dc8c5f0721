"""The Python API behind `import ama`."""
