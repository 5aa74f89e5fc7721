"""A row of diagnostics: means over all the training steps since the row before."""

from dataclasses import dataclass, field


@dataclass
class Span:
    sums: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)

    def add(self, means: dict[str, float], seconds: float, updates: int, episodes: int) -> None:
        """One step's means, each weighted by how much it is the mean of."""
        weights = {"frames_per_second": seconds, "target_wait_share": seconds, "training_return": episodes}
        for name, mean in ({"frames_per_second": 0.0} | means).items():  # a step may only learn, and collect nothing
            weight = weights.get(name, updates or seconds)  # a student's steps are not counted as updates
            self.sums[name] = self.sums.get(name, 0.0) + weight * mean
            self.weights[name] = self.weights.get(name, 0.0) + weight

    def means(self) -> dict[str, float]:
        return {name: total / self.weights[name] for name, total in self.sums.items()}
