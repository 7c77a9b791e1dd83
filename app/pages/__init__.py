"""Offline pages of scores, and the frame that the audit's page shares with them. Commands call it."""
