"""The learners and the policies that they produce."""
