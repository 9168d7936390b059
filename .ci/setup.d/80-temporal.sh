# Runs across workers are tested against a real Temporal server.
conda_install temporalio-cli temporal
