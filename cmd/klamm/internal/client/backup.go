package client

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/backup"
	"github.com/klamm/klamm/internal/backup/archive"
	"github.com/klamm/klamm/internal/bytesize"
)

func newBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup DIR",
		Short: "Back up a running cluster into a directory",
		Long: "Back up the topics, records, groups' offsets, schemas, settings, ACLs, users and quotas of a running Klamm.\n" +
			"The backup has all that was acknowledged before it began, and no half of a transaction. A later run into the same\n" +
			"directory copies what is new and then takes its place; until it has finished, the earlier backup stays usable.\n" +
			"With ACLs, it needs Alter and DescribeConfigs on the cluster, Read and DescribeConfigs on every topic, and\n" +
			"Describe and DescribeConfigs on every group. klamm restore turns a backup into a data directory.",
		Example: "  klamm backup /backups/orders -b broker1:9092\n  klamm backup /backups/orders --verify",
		Args:    needs(1, 1),
	}
	c := newCluster(command, "print the summary as JSON")
	verify := command.Flags().Bool("verify", false, "copy nothing, and check every checksum of the backup in DIR; this needs no cluster")
	ignoreSources := command.Flags().Bool("ignore-mirror-sources", false, "take mirrored topics as they are, even with half of a transaction")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *verify {
			return verifyBackup(output{command, c.json}, args[0])
		}
		return c.run(func(s *session, args []string) error { return takeBackup(s, args[0], *ignoreSources) })(command, args)
	}
	return command
}

func takeBackup(s *session, dir string, ignoreSources bool) error {
	client, err := s.dial(backup.ClientOptions()...)
	if err != nil {
		return err
	}
	defer client.Close()
	bar := terminal.NewProgressBar(s.command.ErrOrStderr(), "copying")
	report, err := backup.Take(s.command.Context(), backup.Options{
		Cluster: backup.Over(client), Dir: dir, Patience: s.timeout, IgnoreSources: ignoreSources,
		Progress: func(progress archive.Progress) { bar.Update(progress.DoneBytes, progress.TotalBytes) },
	})
	if bar.Close(err == nil); err != nil {
		return err
	}
	if s.json {
		return s.show(report)
	}
	for _, note := range report.Notes {
		s.note("%s", note)
	}
	printBackup(s.output, "backed up", report.Summary, "copied now: "+bytesize.Format(report.CopiedBytes))
	return nil
}

func verifyBackup(o output, dir string) error {
	reader, err := archive.Open(dir)
	if err != nil {
		return err
	}
	defer reader.Close()
	bar := terminal.NewProgressBar(o.command.ErrOrStderr(), "checking")
	err = reader.Verify(o.command.Context(), func(progress archive.Progress) { bar.Update(progress.DoneBytes, progress.TotalBytes) })
	if bar.Close(err == nil); err != nil && o.command.Context().Err() == nil {
		return fmt.Errorf("%w\nif the cluster still has the records, delete each damaged file and run klamm backup again", err)
	} else if err != nil {
		return err
	}
	if o.json {
		return o.show(reader.Summary())
	}
	printBackup(o, "verified the backup of", reader.Summary(), "all checksums match")
	return nil
}

func printBackup(o output, did string, s archive.Summary, outcome string) {
	out := o.command.OutOrStdout()
	fmt.Fprintf(out, "%s cluster %s as of %s\n", did, terminal.Escape(s.ClusterID), s.Taken.Format(time.RFC3339))
	fmt.Fprintf(out, "topics: %d, partitions: %d, groups: %d, records: %s, %s\n", s.Topics, s.Partitions, s.Groups, bytesize.Format(s.Bytes), outcome)
	for _, thing := range s.LeftOut {
		fmt.Fprintf(out, "left out: %s\n", terminal.Escape(thing))
	}
}
