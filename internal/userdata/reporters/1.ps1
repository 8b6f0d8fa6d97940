# The reporter of PowerShell stubs. Stubs hold its digest, so only its comments and indentation may ever change.
# Its lines are joined with spaces, so every statement ends with a semicolon.
#
# From the stub it has $u (the link), $p (the program that runs the script), $t (Latin-1), and $v and $w, the values
# of either kind. A following stub also has $i, the boot's id, and $h, the payload's digest. It puts a block into $p.

# This runs in a process of its own, which outlives the stub. Its input is a line of settings, and one for the end.
$bootSender = {
  $ErrorActionPreference = 'Stop';
  [Net.ServicePointManager]::SecurityProtocol = 3072;
  function Read-Fields { [Console]::In.ReadLine().Trim([char]0xfeff).Split(' ') };
  function Send-Report($query, [byte[]]$body, $pauses) {
    foreach ($pause in $pauses) {
      try {
        $request = [Net.WebRequest]::Create($url + $query);
        $request.Method = 'POST';
        $request.Timeout = 10000;
        $request.AllowAutoRedirect = $false;
        if ($trust) { [B]::T($request) };
        $stream = $request.GetRequestStream();
        $stream.Write($body, 0, $body.Length);
        $stream.Close();
        $request.GetResponse().Close();
        return;
      } catch { Start-Sleep $pause };
    };
  };
  $null, $url, $trust = Read-Fields;
  if ($trust) { Invoke-Expression ([Text.Encoding]::ASCII.GetString([Convert]::FromBase64String($trust))) };
  Send-Report '' @() (1, 1, 0);
  $status, $output = Read-Fields;
  Send-Report "&exit=$status" ([Convert]::FromBase64String($output)) (1, 1, 2, 4, 8, 15, 30, 0);
};

function Start-BootProcess($arguments, $withInput) {
  $info = New-Object Diagnostics.ProcessStartInfo $bootProgram, $arguments;
  $info.UseShellExecute = $false;
  $info.WorkingDirectory = $PWD.ProviderPath;
  $info.RedirectStandardInput = $withInput;
  $info.RedirectStandardOutput = $true;
  $info.RedirectStandardError = $true;
  [Diagnostics.Process]::Start($info);
};

# Returns the values by placeholder, in Latin-1.
function Get-BootValues {
  $values = New-Object Collections.Hashtable;
  foreach ($line in $v) {
    $first, $rest, $value = $line -split ' ', 3;
    if ($value -cne $first + $rest) { $values[$first + $rest] = $value };
  };
  if ($w) { foreach ($key in $w.Keys) { $values[$key] = $w[$key] } };
  $values;
};

function Start-BootSender {
  $values = Get-BootValues;
  $names = $values['<<MACHINE_NAME>>'], $values['%3C%3CMACHINE_NAME%3E%3E'], [Net.Dns]::GetHostName();
  $name = -join ($t.GetBytes(@($names | Where-Object { $_ })[0]) | Select-Object -First 253 | ForEach-Object { '%{0:X2}' -f $_ });
  $id = if ($i) { $i } else { [Guid]::NewGuid() };
  $trust = '';
  if ('B' -as [type]) {
    $line = @((Get-Content -LiteralPath $bootStub) -cmatch '^Add-Type .using System;')[0];
    $trust = [Convert]::ToBase64String($t.GetBytes($line));
  };
  $code = [Convert]::ToBase64String([Text.Encoding]::Unicode.GetBytes("$bootSender"));
  $process = Start-BootProcess "-NoProfile -NonInteractive -InputFormat None -EncodedCommand $code" $true;
  $process.StandardInput.WriteLine("to $u/report?boot=$id&machine=$name&digest=$h $trust");
  $process.StandardInput.Flush();
  $process;
};

# Passes on what a process writes until it has ended, and returns the last bytes of that. A daemon that
# keeps the pipes open is not waited for.
function Copy-BootOutput($process, $keep) {
  $sources = $process.StandardOutput.BaseStream, $process.StandardError.BaseStream;
  $targets = [Console]::OpenStandardOutput(), [Console]::OpenStandardError();
  $buffers = (New-Object byte[] 65536), (New-Object byte[] 65536);
  $reads = @(0, 1 | ForEach-Object { $sources[$_].ReadAsync($buffers[$_], 0, 65536) });
  $text = '';
  $roundsAfterExit = 0;
  while (($reads[0] -or $reads[1]) -and $roundsAfterExit -lt 5) {
    if ($process.HasExited) { $roundsAfterExit++ };
    $null = [Threading.Tasks.Task]::WaitAny([Threading.Tasks.Task[]]@($reads | Where-Object { $_ }), 100);
    foreach ($index in 0, 1) {
      if (!$reads[$index] -or !$reads[$index].IsCompleted) { continue };
      $count = $reads[$index].Result;
      $reads[$index] = $null;
      if (!$count) { continue };
      $targets[$index].Write($buffers[$index], 0, $count);
      $text += $t.GetString($buffers[$index], 0, $count);
      $text = $text.Substring([Math]::Max(0, $text.Length - $keep));
      $reads[$index] = $sources[$index].ReadAsync($buffers[$index], 0, 65536);
    };
  };
  $process.WaitForExit();
  $text;
};

$bootStub = @(Get-PSCallStack | Where-Object ScriptName)[0].ScriptName;
$bootProgram = $p;
$p = {
  $reporter = try { Start-BootSender } catch { $null };
  $text = '';
  if ($bootstore_output) {
    $masks = @((Get-BootValues).Values -split '[\r\n]' | Where-Object { $_ } | Sort-Object Length -Descending);
    $process = Start-BootProcess (($args | ForEach-Object { '"' + $_ + '"' }) -join ' ') $false;
    # It keeps more than is sent, so that the cut leaves no piece of a value.
    $text = Copy-BootOutput $process (2048 + (-join $masks).Length);
    foreach ($mask in $masks) { $text = $text.Replace($mask, '*' * $mask.Length) };
    $global:LASTEXITCODE = $process.ExitCode;
  } else {
    & $bootProgram @args;
  };
  # With these, a script asks its agent for a reboot or another run.
  $status = if ($LASTEXITCODE -in 1001, 1002, 1003, 3010) { 0 } else { $LASTEXITCODE };
  $end = if ($status) { $text.Substring([Math]::Max(0, $text.Length - 2048)) } else { '' };
  try {
    $reporter.StandardInput.WriteLine("$status " + [Convert]::ToBase64String($t.GetBytes($end)));
    $reporter.StandardInput.Close();
  } catch {};
};
