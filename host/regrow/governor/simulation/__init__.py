"""A simulated phone, the scenarios that it meets, and the policies that it compares. Nothing here is measured."""
