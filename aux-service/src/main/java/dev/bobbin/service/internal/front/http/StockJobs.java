package dev.bobbin.service.internal.front.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.front.StockDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the jobs that Hadoop's or Tez's own handler has recorded. A key is a job's id. Its value is
 * a Protobuf message of the user and the token, whose second field is the password and third the
 * kind.
 */
final class StockJobs {
  private static final Logger LOG = LoggerFactory.getLogger(StockJobs.class);
  private static final Pattern JOB = Pattern.compile("job(_[0-9]+_[0-9]+)");

  private StockJobs() {}

  static List<JobRecord> read(StockDatabase database, Path copy) throws IOException {
    List<JobRecord> jobs = new ArrayList<>();
    database.readLevelDb(
        copy,
        (key, value) -> {
          Matcher job = JOB.matcher(new String(key, UTF_8));
          try {
            if (job.matches()) {
              jobs.add(parse("application" + job.group(1), ByteString.copyFrom(value)));
            }
          } catch (IOException | StatusException e) {
            LOG.warn("Cannot read the record of {}: {}", job.group(), e.getMessage());
          }
        });
    return jobs;
  }

  private static JobRecord parse(String id, ByteString record) throws IOException {
    ByteString token = field(record, 2);
    return JobRecord.ofToken(
        id, field(record, 1).toStringUtf8(), 0, field(token, 2), field(token, 3).toStringUtf8());
  }

  private static ByteString field(ByteString message, int number) throws IOException {
    CodedInputStream in = message.newCodedInput();
    for (int tag; (tag = in.readTag()) != 0; in.skipField(tag)) {
      if (WireFormat.getTagFieldNumber(tag) == number) {
        return in.readBytes();
      }
    }
    throw new IOException("it lacks a field");
  }
}
