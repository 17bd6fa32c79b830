"""The model folder: precedents, the exemplar indexes derived from them, and the release that names one."""
