"""The command line, figures, video and the classroom. No other part of brakelab calls it."""
