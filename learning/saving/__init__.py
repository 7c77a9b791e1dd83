"""Output files: whole or not at all, one writer at a time, and with a format version.

Any part of brakelab may call it. It calls no other room.
"""
