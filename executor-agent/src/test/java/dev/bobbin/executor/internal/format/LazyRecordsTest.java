package dev.bobbin.executor.internal.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.storage.Records;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class LazyRecordsTest {
  private final AtomicInteger releases = new AtomicInteger();
  private final Records<String> records =
      LazyRecords.from(List.of("1", "x").iterator(), releases::incrementAndGet);

  @Test
  void recordsAreReleasedOnceAtTheirEndAndRefuseASecondPass() {
    Records<Integer> lengths = records.map(String::length);
    assertThat(lengths.stream().toList()).containsExactly(1, 1);
    assertThat(releases).hasValue(1);

    lengths.close();
    assertThat(releases).hasValue(1);
    assertThat(lengths.hasNext()).isFalse();
    assertThatThrownBy(lengths::stream).hasMessageContaining("only once");
    assertThatThrownBy(() -> records.map(String::length)).hasMessageContaining("only once");
  }

  @Test
  void aFailedConversionClosesItsSourceAndNeverLooksLikeTheEnd() {
    Records<Integer> numbers = records.map(Integer::valueOf);
    assertThat(numbers.next()).isOne();
    assertThatThrownBy(numbers::hasNext).isInstanceOf(NumberFormatException.class);

    assertThat(releases).hasValue(1);
    assertThat(LazyRecords.failureOf(numbers)).containsInstanceOf(NumberFormatException.class);
    assertThatThrownBy(numbers::hasNext).hasMessageContaining("closed before their end");
  }
}
