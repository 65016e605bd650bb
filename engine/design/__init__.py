"""What a campaign declares: plain values that every other package may import."""
