package stats

// SubjectPrefix is the start of the NATS subject of attempt events. The publisher appends one token of its choice.
const SubjectPrefix = "evalloop.attempts."

// If the header EncodingHeader of a NATS message is Snappy, the payload is its lines compressed as one Snappy block.
const (
	EncodingHeader = "Content-Encoding"
	Snappy         = "snappy"
)
