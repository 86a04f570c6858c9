"""What analyses find and views show. These are plain values, and import no torch."""
