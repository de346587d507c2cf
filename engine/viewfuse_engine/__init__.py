"""The mathematics of Viewfuse: arrays in, a result out. It knows nothing of HTTP, Redis or Celery."""
