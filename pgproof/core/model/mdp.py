"""Problems with several states: MDPs, tabular or with features, and contextual bandits."""

from typing import Any

from pgproof.core.model.environment import build_default_labels
from pgproof.core.model.problem import Problem


class MDPData(Problem):
    @property
    def family_title(self) -> str:
        return "an MDP" if self.family == "tabular" else "an MDP with features"

    def as_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "transitions": self.build_table({str(t): str(p) for t, p in row} for row in self.P),
            "rewards": self.build_table(map(str, self.r)),
            "discount": str(self.gamma),
            "initial": list(map(str, self.mu)),
        }
        if self.family != "tabular":
            data["features"] = self.build_table(list(map(str, row)) for row in self.X)
        if self.reference:
            data["reference"] = self.build_table(map(str, self.reference))
        for key, labels, prefix in (("states", self.states, "s"), ("actions", self.actions, "a")):
            if labels != build_default_labels(prefix, len(labels)):
                data[key] = list(labels)
        return data


class ContextualBanditData(MDPData):
    """An MDP with features, γ = 0 and self-loops. Its states are the contexts."""

    @property
    def family_title(self) -> str:
        return "a contextual bandit"

    def as_dict(self) -> dict[str, Any]:
        data = super().as_dict()
        del data["transitions"], data["discount"]
        return {"contexts" if key == "states" else key: value for key, value in data.items()}
