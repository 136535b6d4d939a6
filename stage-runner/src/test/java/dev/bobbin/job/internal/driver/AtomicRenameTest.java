package dev.bobbin.job.internal.driver;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AtomicRenameTest {
  private final Configuration conf = new Configuration();

  /** Stands for a store that Bobbin knows nothing of. */
  static final class Store extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("store:///");
    }

    @Override
    public Path resolvePath(Path path) {
      return makeQualified(path);
    }
  }

  @Test
  void aMountTableIsJudgedByWhereItLeads(@TempDir java.nio.file.Path folder) throws IOException {
    conf.setClass("fs.store.impl", Store.class, FileSystem.class);
    conf.set("fs.viewfs.mounttable.site.link./disk", "file:" + folder);
    conf.set("fs.viewfs.mounttable.site.link./bucket", "store:" + folder);
    Path onStore = new Path("viewfs://site/bucket/new/out");

    AtomicRename.require(conf, new Path("viewfs://site/disk/new/out"), "");
    assertThatThrownBy(() -> AtomicRename.require(conf, onStore, "Do this."))
        .hasMessageContainingAll("is on store", "Do this.", "bobbin.atomic-rename-schemes");

    conf.set("bobbin.atomic-rename-schemes", "ofs, store");
    AtomicRename.require(conf, onStore, "");
  }
}
