package mirroradmin

import "time"

// The states of a mirror and of its topics. A mirror is Copying or Promoted.
const (
	Copying   = "copying"
	Stopped   = "stopped"
	Promoting = "promoting"
	Promoted  = "promoted"
)

// Status describes a mirror. It never holds credentials.
type Status struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// From is the source's bootstrap servers.
	From            string    `json:"from"`
	SourceClusterID string    `json:"sourceClusterId"`
	Patterns        []string  `json:"patterns"`
	Since           time.Time `json:"since,omitzero"`
	ACLs            bool      `json:"acls"`
	// Follower is the broker that follows the source's topics and groups, and LastContact when it last did.
	Follower    int32     `json:"follower"`
	LastContact time.Time `json:"lastContact,omitzero"`
	// Trouble is why its latest attempt failed, if it did.
	Trouble string `json:"trouble,omitempty"`
	// Lag is that of the topics that are Copying.
	Lag
	Topics []Topic `json:"topics"`
	// LeftTopics and LeftGroups are those of the source that are not followed.
	LeftTopics []Left `json:"leftTopics"`
	LeftGroups []Left `json:"leftGroups"`
}

// Lag is how far a copy is behind. A figure is nil if it is not known for some partition.
type Lag struct {
	// LagRecords counts offsets, up to where the source's logs ended at the last contact.
	LagRecords *int64 `json:"lagRecords"`
	// LagSeconds is how long ago the copy last had all that the source had.
	LagSeconds *int64 `json:"lagSeconds"`
}

// Topic describes a topic that a mirror has created.
type Topic struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Trouble is why the topic is Stopped, or why it does not follow its source in full.
	Trouble string `json:"trouble,omitempty"`
	Lag
	// Missed counts the offsets that the source deleted before they were copied, as far as the present leaders have seen.
	Missed int64 `json:"missed,omitempty"`
	// Partitions is empty once the topic is Promoted.
	Partitions []Partition `json:"partitions"`
}

// Partition is what a partition's leader knows. The figures are nil if it has not said.
type Partition struct {
	Partition int32  `json:"partition"`
	Leader    int32  `json:"leader"`
	Copied    *int64 `json:"copied"`
	SourceEnd *int64 `json:"sourceEnd"`
	Lag
	LastContact time.Time `json:"lastContact,omitzero"`
	Trouble     string    `json:"trouble,omitempty"`
}

// Left is a topic or a group that a mirror leaves alone.
type Left struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Promotion is how far a promotion has got, or what it has done.
type Promotion struct {
	Done bool `json:"done"`
	// Waiting says for what, and Remaining how many records are yet to be copied.
	Waiting   string `json:"waiting,omitempty"`
	Remaining int64  `json:"remaining,omitempty"`

	Topics []PromotedTopic `json:"topics"`
	// ActiveGroups still consume those topics in the source.
	ActiveGroups []string `json:"activeGroups"`
	LeftTopics   []Left   `json:"leftTopics"`
	LeftGroups   []Left   `json:"leftGroups"`
	// SourceTrouble is why a forced promotion has had to do without the source's last ends or offsets.
	SourceTrouble string `json:"sourceTrouble,omitempty"`
}

// PromotedTopic is a topic that a promotion has opened for writing.
type PromotedTopic struct {
	Name string `json:"name"`
	// Behind counts the source's records that were not copied, or is nil if that is not known.
	Behind *int64 `json:"behind"`
	// Aborted counts the source's open transactions, once for each partition.
	Aborted      int  `json:"aborted"`
	StillWritten bool `json:"stillWritten"`
}
