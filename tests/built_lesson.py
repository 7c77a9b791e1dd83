"""The classroom page's data, simulated once for all the tests that need it."""

from functools import cache

from brakelab.app.classroom.page import page_data

lesson_data = cache(page_data)
