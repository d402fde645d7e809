"""The page of a scenario: its controls, its address and its run."""
