"""The review console and the JSON API. The page is plain JavaScript in `static`, with no build step."""
