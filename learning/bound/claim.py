"""Whether a risk is proven, and what that rests on."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Claim:
    """A risk is kept, as the `proofs` say, unless there are `objections`. Each of those is a clause."""

    proofs: tuple[str, ...]
    objections: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()

    @property
    def proven(self) -> bool:
        """Whether nothing objects."""
        return not self.objections

    @property
    def verdict(self) -> list[str]:
        """The proofs, or else every reason that there is none, as sentences."""
        return [f"Not proven: {each}" for each in self.objections] or list(self.proofs)

    @property
    def sentences(self) -> list[str]:
        """The verdict, and then the assumptions."""
        return [*self.verdict, *self.assumptions]

    def doubting(self, *objections: str) -> "Claim":
        """Return the claim for a use that its proof does not cover."""
        return self & Claim((), objections)

    def assuming(self, *assumptions: str) -> "Claim":
        """Return the claim with further assumptions, which come first."""
        return Claim((), (), assumptions) & self

    def where(self, condition: str) -> "Claim":
        """Return the claim with each objection confined to a condition."""
        return replace(self, objections=tuple(f"where {condition}, {each}" for each in self.objections))

    def __and__(self, other: "Claim") -> "Claim":
        """Return the claim that both hold."""
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return Claim(*(tuple(dict.fromkeys(own + others)) for own, others in parts))
