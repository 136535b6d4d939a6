package dev.bobbin.service.internal.output;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.block.PublishedFiles;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;

/** The files in an application attempt's {@code merged} folder, and the outputs inside them. */
final class MergedStore extends PublishedFiles<MergedId>
    implements MapOutputSource<MergedStore.Member> {
  /** One map output inside a merged file. */
  record Member(MergedOutput file, int slot) {}

  /** Whether a merged file takes the place of its members' files, or is only a copy of them. */
  final boolean replacesOriginals;

  MergedStore(DiskStore attempt, boolean replacesOriginals) {
    super(MergedId.class, attempt, "merged");
    this.replacesOriginals = replacesOriginals;
  }

  @Override
  protected String nameOf(MergedId id) {
    return id.toString();
  }

  @Override
  protected Optional<MergedId> parse(String name) {
    return MergedId.parse(name);
  }

  /** Opens one of the sections that {@link MergedOutput} describes. */
  FileRange openSection(MergedId id, int section) throws IOException {
    return getPartitions(id, MergedOutput.sections(id.partitions()), section, section + 1);
  }

  @Override
  public FileRange open(Member member, int start, int end) throws IOException {
    MergedOutput file = member.file();
    if (start < 0 || end != start + 1 || end > file.partitions()) {
      throw StatusException.invalid(
          "%s is read one partition at a time, not %d until %d".formatted(file.id, start, end));
    }
    int section = file.sectionOfPartition(start);
    try (FileRange members = openSection(file.id, section)) {
      long[] lengths = SizeTable.read(members, file.size(), section, file.id);
      members.skip(Arrays.stream(lengths, 0, member.slot()).sum());
      return members.take(lengths[member.slot()]);
    }
  }

  @Override
  public void addSizes(Member member, int first, long[] totals) throws IOException {
    MergedOutput file = member.file();
    int section = file.sectionOfSizes(member.slot());
    try (FileRange table = openSection(file.id, section)) {
      long[] sizes = SizeTable.read(table, file.partitions(), section, file.id);
      Arrays.setAll(totals, i -> totals[i] + sizes[first + i]);
    }
  }
}
