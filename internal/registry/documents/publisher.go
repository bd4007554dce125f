package documents

import (
	"encoding/json"

	"github.com/evalloop/evalloop/client"
)

// UpdateQueueSize is the number of updates that an UpdatePublisher buffers.
const UpdateQueueSize = 4096

// Connection is the part of *nats.Conn that UpdatePublisher uses.
type Connection interface {
	Publish(subject string, message []byte) error
	Close()
}

// UpdatePublisher publishes new versions and label moves to NATS from a background goroutine, because
// Connection.Publish can block on a stalled connection.
type UpdatePublisher struct {
	connection Connection
	queue      chan client.Update
	onDropped  func()
	stop, done chan struct{}
}

// StartUpdatePublisher starts a goroutine that publishes queued updates. It takes ownership of connection. It calls
// onDropped for each update that is not published.
func StartUpdatePublisher(connection Connection, onDropped func()) *UpdatePublisher {
	p := &UpdatePublisher{
		connection: connection,
		queue:      make(chan client.Update, UpdateQueueSize),
		onDropped:  onDropped,
		stop:       make(chan struct{}),
		done:       make(chan struct{}),
	}
	go p.processQueue()
	return p
}

// EnqueueUpdate queues update for publication without blocking. If the queue is full, it drops update.
func (p *UpdatePublisher) EnqueueUpdate(update client.Update) {
	select {
	case p.queue <- update:
	default:
		p.onDropped()
	}
}

// Close publishes the queued updates and closes the connection, which flushes them.
func (p *UpdatePublisher) Close() {
	close(p.stop)
	<-p.done
}

func (p *UpdatePublisher) processQueue() {
	defer close(p.done)
	defer p.connection.Close()
	for {
		select {
		case update := <-p.queue:
			p.publishUpdate(update)
		case <-p.stop:
			for range len(p.queue) {
				p.publishUpdate(<-p.queue)
			}
			return
		}
	}
}

func (p *UpdatePublisher) publishUpdate(update client.Update) {
	message, err := json.Marshal(update)
	if err == nil {
		err = p.connection.Publish(client.UpdatesSubject, message)
	}
	if err != nil {
		p.onDropped()
	}
}
