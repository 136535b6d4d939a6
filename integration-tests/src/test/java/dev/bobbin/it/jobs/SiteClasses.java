package dev.bobbin.it.jobs;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.io.compress.CompressionInputStream;
import org.apache.hadoop.io.compress.Decompressor;
import org.apache.hadoop.io.compress.PassthroughCodec;
import org.apache.hadoop.net.AbstractDNSToSwitchMapping;
import org.apache.hadoop.net.NetworkTopology;

/** What a site has on its {@code HADOOP_CLASSPATH}. */
public final class SiteClasses {
  private SiteClasses() {}

  /** Local files under the scheme {@code site}. */
  public static final class Connector extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("site:///");
    }
  }

  /** Reads {@code .b64} files. */
  public static final class Base64Codec extends PassthroughCodec {
    @Override
    public String getDefaultExtension() {
      return ".b64";
    }

    @Override
    public CompressionInputStream createInputStream(InputStream in, Decompressor unused)
        throws IOException {
      return super.createInputStream(Base64.getDecoder().wrap(in), unused);
    }
  }

  /** Puts every host in one rack, and says so on standard output. */
  public static final class Topology extends AbstractDNSToSwitchMapping {
    public static final String ASKED = "The site's topology was asked";

    @Override
    public List<String> resolve(List<String> hosts) {
      System.out.println(ASKED);
      return hosts.stream().map(host -> NetworkTopology.DEFAULT_RACK).toList();
    }

    @Override
    public void reloadCachedMappings() {}

    @Override
    public void reloadCachedMappings(List<String> hosts) {}
  }
}
