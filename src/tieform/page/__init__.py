"""The live page that `tieform app` serves."""
