<system version="1">
  <cpu numaid="0" affinity="0f" arch="x86_64" vendor="AuthenticAMD">
    <pci busid="0000:01:00.0" class="0x030200" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu sm="80" gdr="1"/>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="f0" arch="x86_64" vendor="AuthenticAMD">
    <pci busid="0000:41:00.0" class="0x030200" link_speed="16.0 GT/s PCIe" link_width="16">
      <gpu sm="80" gdr="1"/>
    </pci>
  </cpu>
</system>
