"""What the page shows, whether a network was simulated or read: its scene and its player."""
