"""What every page is built from: safe text, stored controls and slow work."""
