from sar_keras.sidelobe.maxmedian import maxmedian_outline as hull_outline  # noqa
