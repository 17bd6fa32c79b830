"""Long changes to the index, as durable jobs: a queue, a worker, and what an administrator asks of them."""
