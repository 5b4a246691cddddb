"""Tables and pools on the workers of a Dask cluster."""
