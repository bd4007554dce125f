package periodic

// Trigger requests a run of a job ahead of its schedule.
type Trigger chan struct{}

// NewTrigger returns a Trigger with no pending request.
func NewTrigger() Trigger {
	return make(Trigger, 1)
}

// Fire requests a run without blocking. Requests that arrive before the run starts are coalesced.
func (t Trigger) Fire() {
	select {
	case t <- struct{}{}:
	default:
	}
}
