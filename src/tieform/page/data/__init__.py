"""The part of the page that reads, plays and analyses a user's own files."""
