package boot

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/bootstore/bootstore/internal/digest"
	"github.com/bootstore/bootstore/internal/errdefs"
	"github.com/bootstore/bootstore/server/internal/admission"
)

// maxBudgetWait lets a machine have its 503 before cloud-init gives up, at 5 s.
const maxBudgetWait = 4 * time.Second

// sharedFiles charges large files to the memory budget. All machines that fetch the same files
// at the same time share one copy of them, and one lease.
type sharedFiles struct {
	budget *admission.Budget

	mu    sync.Mutex
	inUse map[shareID]*share
}

// shareID names a cluster's payload, or a set of its parts.
type shareID struct {
	cluster   string
	payload   digest.Digest
	isParts   bool
	fromPart1 bool
}

// share is files in memory, and the machines that fetch them.
type share struct {
	all   *sharedFiles
	id    shareID
	lease *admission.Lease

	load  sync.Once
	files []file
	err   error

	// machines counts the requests of each connection. The mutex of all guards it.
	machines map[net.Conn]int
}

// loadFunc returns files. It adds to the lease before it brings anything into memory.
type loadFunc func(ctx context.Context, lease *admission.Lease) ([]file, error)

// open returns the file at an index of a share, and loads the share unless it is in use.
// The machine must leave the share afterwards.
func (s *sharedFiles) open(id shareID, index int, machine net.Conn, load loadFunc) (file, error) {
	joined, err := s.join(id, machine)
	if err != nil {
		return file{}, err
	}
	isOpen := false
	defer func() {
		if !isOpen {
			joined.leave(machine)
		}
	}()
	joined.load.Do(func() { joined.fill(load) })
	if joined.err != nil {
		return file{}, joined.err
	}
	found, err := fileAt(joined.files, index)
	if err != nil {
		return file{}, err
	}
	isOpen = true
	found.share = joined
	return found, nil
}

func (s *sharedFiles) join(id shareID, machine net.Conn) (*share, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	joined := s.inUse[id]
	if joined == nil {
		lease, err := s.budget.Open(admission.Caller{Name: "the machines of " + id.cluster, Class: admission.Urgent})
		if err != nil {
			return nil, err
		}
		joined = &share{all: s, id: id, lease: lease, machines: map[net.Conn]int{}}
		s.inUse[id] = joined
	}
	joined.machines[machine]++
	return joined, nil
}

func (s *share) fill(load loadFunc) {
	ctx, cancel := context.WithTimeout(context.Background(), maxBudgetWait)
	defer cancel()
	s.err = errdefs.Unavailable // This is what the other machines get if load panics.
	s.files, s.err = load(ctx, s.lease)
	if s.err != nil {
		s.all.mu.Lock()
		defer s.all.mu.Unlock()
		s.retire()
		return
	}
	s.lease.Settle(int64(weighFiles(s.files)))
	s.lease.BeginTransfer(s)
}

// retire makes later machines start a new share. The caller holds the mutex of all.
func (s *share) retire() {
	if s.all.inUse[s.id] == s {
		delete(s.all.inUse, s.id)
	}
}

// leave ends one request of a machine, and frees the share after the last. It does nothing for a nil share.
func (s *share) leave(machine net.Conn) {
	if s == nil {
		return
	}
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	s.machines[machine]--
	if s.machines[machine] == 0 {
		delete(s.machines, machine)
	}
	if len(s.machines) == 0 {
		s.retire()
		s.lease.Close()
	}
}

// Close cuts off all machines. The budget calls it if none of them reads.
func (s *share) Close() error {
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	s.retire()
	for machine := range s.machines {
		// TLS would first try to send its closing alert, to a peer that does not read.
		_ = withoutTLS(machine).Close() // It may have closed by itself.
	}
	return nil
}
