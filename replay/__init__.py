"""Recording kernel launches, and replaying them through any OpenCL driver."""
