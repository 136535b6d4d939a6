package dev.bobbin.spark.internal.read;

import java.io.File;
import java.io.IOException;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.apache.spark.network.shuffle.SimpleDownloadFile;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.network.util.TransportConf;
import org.jspecify.annotations.Nullable;

/** A block's temporary file. Spark 3.4 leaves it open, which would keep its space once deleted. */
final class Download extends SimpleDownloadFile {
  private volatile @Nullable DownloadFileWritableChannel channel;

  Download(File file, TransportConf settings) {
    super(file, settings);
  }

  @Override
  public DownloadFileWritableChannel openForWriting() throws IOException {
    DownloadFileWritableChannel opened = super.openForWriting();
    channel = opened;
    return opened;
  }

  @Override
  public boolean delete() {
    JavaUtils.closeQuietly(channel);
    return super.delete();
  }
}
