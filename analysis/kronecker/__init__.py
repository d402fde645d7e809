"""Estimating a Kronecker initiator from an observed network."""
