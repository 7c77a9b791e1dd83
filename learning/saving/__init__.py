"""Output files: whole or not at all, and one writer at a time.

Any part of brakelab may call it. It calls no other room.
"""
