//! The stable names of problems. Programs match on them, so none is ever renamed.

use serde::Serialize;

/// Prints in kebab case, as in `index-shift`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Code {
    ApplyOrder,
    BaseUnused,
    AddressLost,
    BetweenRoots,
    BlockInTheWay,
    BlocksMissing,
    ChildModules,
    ComputedKeys,
    CountOverList,
    Destroyed,
    EarlierLoss,
    EngineError,
    ForEachIndexKeys,
    ForEachList,
    ForEachUnknownKeys,
    Forgotten,
    GeneratedUnit,
    ImpliedMoveOff,
    IndexShift,
    InterfaceChanged,
    JsonFile,
    KeysSwapped,
    LeftoverBlocks,
    ListsOnly,
    Lost,
    MovedAmbiguous,
    MovedCycle,
    MovedDisablesImplied,
    MovedInvalid,
    MovedStillDeclared,
    MovedUndeclaredTarget,
    NeedsEngine,
    NoState,
    NotImportable,
    NotCompared,
    NotProved,
    NowAccepted,
    NowRejected,
    NullWhenOff,
    OccupiedTarget,
    OldCodeMissing,
    OldCodeUsed,
    OldEngine,
    OldName,
    OrderDependent,
    OtherRoot,
    OtherState,
    PartialPlan,
    Pending,
    PendingLoss,
    Refused,
    Replaced,
    SnapshotTaken,
    StaysInRoot,
    Strict,
    Swapped,
    OtherProvider,
    UncheckedMove,
    UncheckedWorkspaces,
    UnconfirmedGuess,
    UndeclaredTarget,
    UnguardedSwitchIndex,
    UnknownAction,
    UnknownInputs,
    UnknownSource,
    Unplannable,
    UnreadFile,
    Unreadable,
    Vanished,
    WiderDependency,
    WorkspacesDisagree,
}

impl Code {
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }
}
