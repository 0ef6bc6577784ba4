package protocol

// PromotedEpoch is the least leader epoch of a mirrored partition that has been promoted.
//
// It is far above any epoch that clients can have seen in the source. It also marks
// in the log itself where the source's producers end: a log forgets them all at the
// first epoch that is at least this one.
const PromotedEpoch int32 = 1 << 30
