"""From voters and arrays to a finished model: the vote, calibration, the unfamiliar mark and enrolment.

Test chips never come here.
"""
