"""Steps of their own length, by which a straight run follows a dive."""
