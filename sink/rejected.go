package sink

import "fmt"

// A RejectedError from Write says that the destination will never accept some
// of the events, and that it has stored all the others. The batch is not tried
// again: the rejected events are counted as failed, and the error is reported.
type RejectedError struct {
	Count int   // how many events were rejected
	Err   error // why the first of them was
}

func (e *RejectedError) Error() string {
	return fmt.Sprintf("%d of the events rejected: %v", e.Count, e.Err)
}

func (e *RejectedError) Unwrap() error { return e.Err }
