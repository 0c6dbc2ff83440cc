import numpy as np
import pytest

from sar_keras.evaluation.metrics import labels_behind, score


@pytest.mark.parametrize(
    ("table_5", "table_6"),
    [
        (
            [[41, 1, 1], [2, 43, 2], [0, 0, 43]],
            [[0.9535, 0.9535, 0.9535], [0.9773, 0.9149, 0.9451], [0.9348, 1.0, 0.9663]],
        ),
        (
            [[41, 2, 0], [0, 46, 1], [0, 0, 43]],
            [[1.0, 0.9535, 0.9762], [0.9583, 0.9787, 0.9684], [0.9773, 1.0, 0.9885]],
        ),
    ],
    ids=["transfer", "fine_tuning"],
)
def test_paper_2_table_6_follows_from_its_table_5(table_5, table_6):
    scores = score(*labels_behind(np.array(table_5)), ["Bulk", "Container", "Tanker"], "Container")
    rows = scores["per_class"].values()
    assert [[round(row[name], 4) for name in ("precision", "recall", "f1")] for row in rows] == table_6
    assert scores["baseline_accuracy"] == 47 / 133


def test_wilsons_interval():
    assert score(*labels_behind(np.array([[5, 1], [1, 3]])), ["a", "b"], "a")[
        "accuracy_interval"
    ] == pytest.approx([0.4902, 0.9433], abs=1e-4)


def test_a_class_with_no_chips_is_left_out_of_the_means():
    confusion = np.array([[3, 0, 1], [2, 0, 0], [0, 0, 0]])
    scores = score(*labels_behind(confusion), list("abc"), "a")
    assert scores["confusion"] == confusion.tolist()
    assert (scores["accuracy"], scores["balanced_accuracy"]) == (3 / 6, (3 / 4 + 0) / 2)
    assert scores["macro_f1"] == pytest.approx((6 / 9 + 0) / 2)
    assert scores["per_class"]["b"] == {"chips": 2, "precision": None, "recall": 0, "f1": 0}
    assert scores["per_class"]["c"] == {"chips": 0, "precision": 0, "recall": None, "f1": None}
