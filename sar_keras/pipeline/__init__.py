"""The work on a run that needs Keras: training, saving, scoring and enrolment.

Importing this package starts the back end, so commands check their input first and import it late.
"""

from sar_keras.utils.backend import start_backend

start_backend()
