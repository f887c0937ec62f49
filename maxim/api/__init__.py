"""What `import maxim` offers: runs, experiments, simulations to step, and live bodies."""
