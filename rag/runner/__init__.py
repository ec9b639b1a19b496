"""The one way in which questions are asked, scored and saved."""
