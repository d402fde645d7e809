"""What-if experiments: sweeps, replicates and arms."""
